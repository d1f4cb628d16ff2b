# goldgate with a project mounted at /project. Build from the repository's root:
#   docker build -f deployments/Dockerfile -t goldgate .
FROM python:3.12-slim
COPY . /src
RUN pip install --no-cache-dir "/src[dask,openai]" && rm -r /src && useradd --create-home --uid 1000 goldgate
USER goldgate
ENV DO_NOT_TRACK=1 GOLDGATE_PROJECT=/project
WORKDIR /project
CMD ["goldgate", "serve"]
