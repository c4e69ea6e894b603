"""From a person's photos and clips to the portraits that the gallery keeps."""
