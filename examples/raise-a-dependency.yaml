# There is no check, since the tests are meant to fail between the first task and the last.
finalCheck: uv run pytest -q
protect: [tests/]
escalate: {reasoningEffort: max}
tasks:
  - name: raise
    instruction: Raise markupsafe to 2.1.5 with uv. Change no code.
    check: grep -q 'markupsafe==2.1.5' pyproject.toml
  - name: mend
    needs: [raise]
    itemsCommand: uv run pytest -q --tb=no -rfE | sed -nE 's/^(FAILED|ERROR) ([^ :]+)/\2\t/p'
    rounds: 3
    instruction: markupsafe was raised. Change the code so that {item} passes again.
    check: uv run pytest -q "$DSHMCP_ITEM"
