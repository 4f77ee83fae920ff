"""The task's figures and tables. They read stored files, and need no model."""
