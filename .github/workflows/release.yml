# Publishes the image for a version tag, so that workflows can pull it instead of building it.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  image:
    name: image
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # check out the tag
      packages: write # push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag evalverdict .
      - name: Check that the image works and is the tag's version
        run: |
          docker run --rm --network none --entrypoint evalverdict evalverdict demo --out /tmp/demo
          version=$(docker run --rm --entrypoint python evalverdict -c 'from importlib.metadata import version; print(version("evalverdict"))')
          test "v$version" = "$GITHUB_REF_NAME"
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag evalverdict "$image"
          docker push "$image"
          docker inspect --format 'uses: docker://{{index .RepoDigests 0}}' "$image" >> "$GITHUB_STEP_SUMMARY"
