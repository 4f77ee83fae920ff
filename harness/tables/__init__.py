"""Tables as people and spreadsheets save them: for every task, and for `harness compare`."""
