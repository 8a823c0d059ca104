FROM node:22-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY jobs jobs
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-trixie-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node /opt/leadline /var/cache/leadline /var/lib/leadline
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json ./
COPY templates templates
ENV LEADLINE_HOST=0.0.0.0 \
  LEADLINE_PROGRAMS_DIR=/opt/leadline \
  LEADLINE_CACHE_DIR=/var/cache/leadline \
  LEADLINE_DATA_DIR=/var/lib/leadline
USER node
# Now, so that a running container needs no way out to conda-forge.
RUN node dist/src/cli/main.js fetch-programs
EXPOSE 3000
ENTRYPOINT ["node", "dist/src/cli/main.js"]
CMD ["serve"]
