name: History

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

# One at a time, so that each run starts from the results of the last.
concurrency: history

env:
  RESULTS_BRANCH: benchmark-results

jobs:
  measure:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    outputs:
      site: ${{ steps.site.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Restore the stored results
        run: |
          if git rev-parse --quiet --verify "origin/$RESULTS_BRANCH"; then
            git archive "origin/$RESULTS_BRANCH" results | tar -x
          fi
      - name: Measure new commits and publish
        timeout-minutes: 160
        run: tachograph run --budget 140m --machine github-ubuntu "main --max-count=30"
      # A failed benchmark or a timeout must not cost the results that were finished.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results
          overwrite: true
      - id: site
        uses: actions/upload-pages-artifact@v5
        if: ${{ !cancelled() && hashFiles('html/index.html') != '' }}
        with:
          path: html

  store:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: git switch "$RESULTS_BRANCH" || git switch --orphan "$RESULTS_BRANCH"
      - uses: actions/download-artifact@v8
        with:
          name: results
          path: results
      - run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add results
          git diff --cached --quiet || git commit -m "Store results up to $GITHUB_SHA"
          git push origin "$RESULTS_BRANCH"

  deploy:
    needs: measure
    if: ${{ !cancelled() && needs.measure.outputs.site == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
