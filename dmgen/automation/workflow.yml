# Runs what is due, and publishes the site.
# Between runs, dmgen's files in data/ are an artifact, encrypted with DMGEN_DATA_KEY.
name: Auto

on:
  schedule:
    - cron: "7 * * * *"
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      restart:
        description: "restart: go on without the saved data if it is missing, has expired or cannot be decrypted"
        type: boolean
        default: false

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
      # GitHub disables a public repository's schedule after 60 days with no activity. Enabling it again defers that.
      - id: enable
        name: Keep the schedule enabled
        if: github.event_name == 'schedule'
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          file=${GITHUB_WORKFLOW_REF%%@*}
          gh api --method PUT "repos/$GITHUB_REPOSITORY/actions/workflows/${file##*/}/enable"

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
          RESTART: ${{ inputs.restart }}
        run: |
          if [ "${#KEY}" -lt 20 ]; then
            echo "::error::Set the secret DMGEN_DATA_KEY to at least 20 random characters, and re-run this job."
            exit 1
          fi
          without_data() {
            if [ "$RESTART" = true ]; then
              echo "::warning::$1 This run starts with no saved data, as asked."
              exit 0
            fi
            echo "::error::$1 Nothing was run, as starting afresh forgets fetched entities and unsent messages," \
              "and never announces the rows that came meanwhile. To accept that, use Run workflow with 'restart'."
            exit 1
          }
          # Newest first, and only those of this repository's own runs on this branch.
          gh api --paginate "repos/$GITHUB_REPOSITORY/actions/artifacts?name=dmgen-data" |
            jq -rs --arg branch "$GITHUB_REF_NAME" '[.[].artifacts[] | select(.workflow_run
              | .head_repository_id == .repository_id and .head_branch == $branch)]
              | sort_by(.created_at) | reverse | .[] | "\(.id) \(.expired)"' > "$RUNNER_TEMP/copies"
          if ! read -r newest expired < "$RUNNER_TEMP/copies"; then
            if [ "${GITHUB_RUN_NUMBER:-1}" = 1 ]; then exit 0; fi
            without_data "This workflow has run before, but this branch has no dmgen-data artifact."
          elif [ "$expired" = true ]; then
            without_data "The dmgen-data artifact of the last run has expired."
          fi
          gh api "repos/$GITHUB_REPOSITORY/actions/artifacts/$newest/zip" > "$RUNNER_TEMP/data.zip"
          python -m zipfile -e "$RUNNER_TEMP/data.zip" "$RUNNER_TEMP/old"
          gpg --batch --quiet --no-symkey-cache --passphrase-fd 3 --output "$RUNNER_TEMP/data.tar" \
            --decrypt "$RUNNER_TEMP/old/data.gpg" 3<<< "$KEY" ||
            without_data "DMGEN_DATA_KEY does not decrypt the dmgen-data artifact. Has the secret changed?"
          tar -xf "$RUNNER_TEMP/data.tar" -C "$RUNNER_TEMP/old"
          # Only dmgen's files, so that the repository's own in data/ stay as they were checked out.
          mkdir -p data "$RUNNER_TEMP/old/data"
          for file in "$RUNNER_TEMP/old"/data/{STATE_FILES}; do
            if [ -e "$file" ]; then cp -a "$file" data/; fi
          done

      - run: dmgen auto --once
        timeout-minutes: 45
        env:
          # secrets

      # This runs after a failure too, so that sent messages are recorded and unsent ones are retried.
      - id: encrypt
        name: Encrypt data/
        if: always() && steps.restore.outcome == 'success'
        env:
          KEY: ${{ secrets.DMGEN_DATA_KEY }}
        run: |
          for file in data/{STATE_FILES}; do
            if [ -e "$file" ]; then echo "$file"; fi
          done | tar -c -T - | gpg --batch --no-symkey-cache --passphrase-fd 3 --output "$RUNNER_TEMP/data.gpg" \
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
          tail -n +3 "$RUNNER_TEMP/copies" | while read -r old _; do
            gh api --method DELETE "repos/$GITHUB_REPOSITORY/actions/artifacts/$old"
          done

      - id: site
        if: ${{ !cancelled() && hashFiles('dist/index.html') != '' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: dist
          # Without this, folders such as .well-known/ are left out.
          include-hidden-files: true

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
