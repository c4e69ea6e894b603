"""Finding faces in pictures, aligning them and describing them."""
