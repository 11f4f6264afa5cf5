# For a tag such as v1.2.3: binaries on a GitHub release, and the image and the chart in this repository's registry.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        id: names
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          [[ $GITHUB_REF_NAME == "v$version" ]] || { echo "Cargo.toml has version $version" >&2; exit 1; }
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"
      - uses: mamba-org/setup-micromamba@v2
      # Ubuntu allows no user namespaces, which an unpacked Alertmanager needs.
      - run: sudo apt-get update && sudo apt-get install --yes prometheus-alertmanager
      - run: .ci/run

  build:
    needs: check
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      VERSION: ${{ needs.check.outputs.version }}
      IMAGE: ${{ needs.check.outputs.image }}:${{ needs.check.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --tag "$IMAGE" --build-arg "VERSION=$VERSION" --build-arg "REVISION=$GITHUB_SHA" \
            --build-arg "SOURCE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --read-only "$IMAGE" status --demo
      - name: Pack the image's binary
        run: |
          docker cp "$(docker create "$IMAGE"):/rollout-exporter" .
          tar --create --gzip --file "rollout-exporter-$VERSION-linux-$ARCH.tar.gz" rollout-exporter LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: "*.tar.gz"
          if-no-files-found: error
      - name: Push the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$IMAGE"

  publish:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      VERSION: ${{ needs.check.outputs.version }}
      IMAGE: ${{ needs.check.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Join the images under one tag
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION-amd64" "$IMAGE:$VERSION-arm64"
      - name: Push the chart
        run: |
          sed --in-place "s|localhost/rollout-exporter|$IMAGE|" deploy/helm/rollout-exporter/values.yaml
          helm package deploy/helm/rollout-exporter --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push "dist/rollout-exporter-$VERSION.tgz" "oci://$IMAGE/charts"
      - name: Create the release
        run: |
          (cd dist && sha256sum -- *.tar.gz *.tgz > SHA256SUMS)
          [[ $VERSION == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes "--prerelease=$prerelease"
