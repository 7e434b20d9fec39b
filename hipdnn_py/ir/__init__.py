"""The intermediate representation: what ops lower to, passes rewrite and backends run."""
