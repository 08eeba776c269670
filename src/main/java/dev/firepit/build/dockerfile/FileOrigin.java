package dev.firepit.build.dockerfile;

/** Whose files a FROM, a COPY or a mount refers to. */
public sealed interface FileOrigin {
    /** The files that were sent with the build. */
    record Context() implements FileOrigin {}

    record EarlierStage(int index) implements FileOrigin {}

    /** A template, an image, or {@code scratch}. */
    record External(String name) implements FileOrigin {}
}
