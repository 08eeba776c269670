package dev.firepit.app.cli.copy;

import java.io.IOException;
import java.util.Optional;

/** The files on one side of a copy: this host's or a sandbox's. */
sealed interface CopySide permits LocalSide, GuestSide {
    /** What is at the path itself, even if it is a link; its name is left empty. */
    Optional<CopyItem> stat(String path) throws IOException;

    /** Hands what is at the path to the sink under this name; with an empty name, only a folder's contents. */
    void send(String path, CopyItem found, String name, CopyItem.Sink sink) throws IOException;

    /** The path as the user would write it. */
    String describe(String path);
}
