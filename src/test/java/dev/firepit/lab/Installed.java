package dev.firepit.lab;

import static java.util.Objects.requireNonNull;

/** Finds what {@code scripts/test} built or installed for the tests, which it names in variables. */
public final class Installed {
    private Installed() {}

    public static String path(String variable) {
        return requireNonNull(System.getenv(variable), variable + " is unset; run scripts/test");
    }
}
