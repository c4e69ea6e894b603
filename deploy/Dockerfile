# UNTESTED: this image has never been built or run.
#
# PyAV's wheel bundles FFmpeg with x264 and x265, which are under the GPL, as is the x265 in pillow-heif's.
# Whoever distributes an image made from this file must meet the GPL's terms.
#
#   docker build --file deploy/Dockerfile --tag doorward .
FROM python:3.12-slim

COPY pyproject.toml README.md config.toml /source/
COPY agent /source/agent
COPY store /source/store
COPY streams /source/streams
RUN pip install --no-cache-dir /source \
    && useradd --system --uid 8710 doorward \
    && install --directory --owner doorward --mode 700 /data

USER doorward
ENV DOORWARD_DATA=/data DOORWARD_WEB_HOST=0.0.0.0
EXPOSE 8710
VOLUME /data
HEALTHCHECK --start-period=5m CMD ["doorward", "status"]
ENTRYPOINT ["doorward"]
CMD ["run"]
