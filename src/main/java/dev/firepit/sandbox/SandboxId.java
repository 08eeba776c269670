package dev.firepit.sandbox;

/** A sandbox's id, which is also its guest's host name. */
public record SandboxId(String value) {
    @Override
    public String toString() {
        return value;
    }
}
