# Runs what is due, and publishes the site. Between runs, data/ is an artifact, encrypted with DMGEN_DATA_KEY.
name: Auto

on:
  schedule:
    - cron: "7 * * * *"
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# One run at a time, so that each starts from the state that the last one left.
concurrency:
  group: pages

defaults:
  run:
    shell: bash

jobs:
  auto:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: write
    outputs:
      built: ${{ steps.site.outcome }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt

      - id: restore
        name: Restore data/
        env:
          GH_TOKEN: ${{ github.token }}
          KEY: ${{ secrets.DMGEN_DATA_KEY }}
        run: |
          if [ "${#KEY}" -lt 20 ]; then
            echo "::error::Set the secret DMGEN_DATA_KEY to at least 20 random characters."
            exit 1
          fi
          # Newest first, and only those of this repository's own runs on this branch.
          gh api --paginate "repos/$GITHUB_REPOSITORY/actions/artifacts?name=dmgen-data" |
            jq -rs --arg branch "$GITHUB_REF_NAME" '[.[].artifacts[] | select(.workflow_run
              | .head_repository_id == .repository_id and .head_branch == $branch)]
              | sort_by(.created_at) | reverse | .[].id' > "$RUNNER_TEMP/kept"
          if read -r newest < "$RUNNER_TEMP/kept"; then
            gh api "repos/$GITHUB_REPOSITORY/actions/artifacts/$newest/zip" > "$RUNNER_TEMP/data.zip"
            python -m zipfile -e "$RUNNER_TEMP/data.zip" "$RUNNER_TEMP/old"
            gpg --batch --quiet --no-symkey-cache --passphrase-fd 3 --output "$RUNNER_TEMP/data.tar" \
              --decrypt "$RUNNER_TEMP/old/data.gpg" 3<<< "$KEY"
            tar -xf "$RUNNER_TEMP/data.tar" data
          fi

      - run: dmgen auto --once
        timeout-minutes: 45
        env:
          # secrets

      # Also after a failure: what was sent must be remembered, and what was not must be tried again.
      - id: encrypt
        name: Encrypt data/
        if: always() && steps.restore.outcome == 'success'
        env:
          KEY: ${{ secrets.DMGEN_DATA_KEY }}
        run: |
          mkdir -p data
          tar -c data | gpg --batch --no-symkey-cache --passphrase-fd 3 --output "$RUNNER_TEMP/data.gpg" \
            --symmetric --cipher-algo AES256 3<<< "$KEY"
      - id: keep
        if: always() && steps.encrypt.outcome == 'success'
        uses: actions/upload-artifact@v6
        with:
          name: dmgen-data
          path: ${{ runner.temp }}/data.gpg
          retention-days: 90
          overwrite: true
      - id: prune
        name: Remove all but the last three copies
        if: always() && steps.keep.outcome == 'success'
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tail -n +3 "$RUNNER_TEMP/kept" | while read -r old; do
            gh api --method DELETE "repos/$GITHUB_REPOSITORY/actions/artifacts/$old"
          done

      - id: site
        if: ${{ !cancelled() && hashFiles('dist/index.html') != '' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: dist

  publish:
    needs: auto
    if: ${{ !cancelled() && needs.auto.outputs.built == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
