package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Builds an INSERT with each value beside its column. Names and expressions are constants; values are bound. */
public final class Insert {
    private final String table;
    private final List<String> columns = new ArrayList<>();
    private final List<String> expressions = new ArrayList<>();
    private final List<@Nullable Object> values = new ArrayList<>();

    public Insert(String table) {
        this.table = table;
    }

    public Insert set(String column, @Nullable Object value) {
        return set(column, "?", value);
    }

    public Insert set(String column, String expression, @Nullable Object value) {
        columns.add(column);
        expressions.add(expression);
        values.add(value);
        return this;
    }

    public Statement statement() {
        return statement("");
    }

    /** Builds an upsert, which replaces the row that has the same values in these columns. */
    public Statement replacing(String... key) {
        String changes =
                columns.stream().map(column -> column + " = excluded." + column).collect(Collectors.joining(", "));
        return statement(" ON CONFLICT (%s) DO UPDATE SET %s".formatted(String.join(", ", key), changes));
    }

    public Statement unlessPresent() {
        return statement(" ON CONFLICT DO NOTHING");
    }

    private Statement statement(String suffix) {
        return new Statement(
                "INSERT INTO %s (%s) VALUES (%s)%s"
                        .formatted(table, String.join(", ", columns), String.join(", ", expressions), suffix),
                values,
                null);
    }
}
