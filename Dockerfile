FROM python:3.15-slim
COPY pyproject.toml README.md LICENSE /src/
COPY service /src/service
RUN pip install --no-cache-dir /src
USER 10001:10001
WORKDIR /tmp
# gspread looks up the home folder when it is imported, and this user has no entry in /etc/passwd.
ENV HOME=/tmp TZ=UTC TALKRANK_HEALTH_FILE=/tmp/talkrank.health
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["talkrank", "health"]
ENTRYPOINT ["talkrank"]
