# A tag such as v0.1.0 publishes the jar, the wheel and an offline bundle for each system.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  extension:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "21"
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "9.3.1"
      - run: pip install ".[dev]"
      - name: Check that the tag is the version
        run: test "cervipath ${GITHUB_REF_NAME#v}" = "$(cervipath --version)"
      - name: Get the oldest QuPath that the jar serves
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=$(sed -n 's/^qupathVersion=//p' gradle.properties)
          cd "$RUNNER_TEMP"
          gh release download "v$version" --repo qupath/qupath --pattern '*Linux.tar.xz'
          tar -xf ./*Linux.tar.xz
          launcher=$(find "$PWD" -type f -path '*/bin/QuPath')
          chmod +x "$launcher"
          echo "CERVIPATH_TEST_QUPATH=${launcher%/bin/QuPath}" >> "$GITHUB_ENV"
      - run: .ci/java
      - run: pytest tests/service tests/extension
      - run: mkdir dist && cp build/libs/*.jar build/wheel/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: extension
          path: dist

  bundle:
    needs: extension
    strategy:
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v4
        with:
          name: extension
      - name: Install the wheel into a Python that runs from any folder
        run: |
          uv python install 3.12 --install-dir pythons --no-bin
          mkdir bundle && mv pythons/cpython-3.12.*-* bundle/cervipath-engine
          python=$([ "$RUNNER_OS" = Windows ] && echo python.exe || echo bin/python3)
          # Wheels for the oldest system that is served, not for the runner's own.
          case $RUNNER_OS in
            Linux) oldest=(--python-platform x86_64-manylinux_2_28) ;;
            macOS) oldest=(--python-platform aarch64-apple-darwin) ;;
            *) oldest=(--python-platform x86_64-pc-windows-msvc) ;;
          esac
          uv pip install --python "bundle/cervipath-engine/$python" "${oldest[@]}" --only-binary :all: \
            --break-system-packages --link-mode copy ./*.whl
          cp ./*.jar bundle
          mv bundle moved
          "moved/cervipath-engine/$python" -m cervipath demo --out demo
          name=cervipath-offline-$GITHUB_REF_NAME-$RUNNER_OS-$RUNNER_ARCH
          format=$([ "$RUNNER_OS" = Windows ] && echo zip || echo gztar)
          "moved/cervipath-engine/$python" -c 'import shutil, sys; shutil.make_archive(*sys.argv[1:])' "dist/$name" "$format" moved
      - uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ matrix.os }}
          path: dist

  publish:
    needs: bundle
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
      - name: List the release in QuPath's catalog
        run: |
          python3 .github/add_to_catalog.py catalog.json "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git commit -m "List $GITHUB_REF_NAME in the catalog" catalog.json
          git push
