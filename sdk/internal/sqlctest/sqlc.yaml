version: "2"
sql:
  - engine: postgresql
    schema: schema.sql
    queries: queries.sql
    gen:
      go:
        package: sqlctest
        out: .
        sql_package: pgx/v5
        overrides:
          - column: tickets.buyer
            go_type: {type: Buyer}
