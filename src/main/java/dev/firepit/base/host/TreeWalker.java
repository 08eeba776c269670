package dev.firepit.base.host;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Visits each entry of a tree that a guest may be changing. What is deleted meanwhile is passed over. */
public final class TreeWalker {
    /** Each level holds descriptors and stack, and a guest can nest folders without end. */
    public static final int MAX_DEPTH = 512;

    /** Receives the entries of one folder. */
    public interface Visitor {
        /**
         * Returns the visitor for the entries of this one, if it is a folder that is to be entered.
         *
         * @param file is pinned, and stays so until that visitor has finished
         */
        @Nullable
        Visitor visit(FileName name, ConfinedFile file, FileStatus status) throws IOException;

        /** Called after the folder's last entry, unless the walk fails. */
        default void finish() throws IOException {}

        /** Called instead of {@link #visit} for the entries of a folder that lies too deep. */
        default void skip() throws IOException {
            throw new ErrnoException(
                    ErrnoException.ENAMETOOLONG, "its folders are nested more than %d deep".formatted(MAX_DEPTH));
        }
    }

    private TreeWalker() {}

    public static void walk(ConfinedFile folder, Visitor visitor) throws IOException {
        walk(folder, visitor, 0);
    }

    private static void walk(ConfinedFile folder, Visitor visitor, int depth) throws IOException {
        try (var listing = unlessMissing(() -> folder.open(false))) {
            for (var children = more(listing); !children.isEmpty(); children = more(listing)) {
                if (depth >= MAX_DEPTH) {
                    visitor.skip();
                    break;
                }
                for (ConfinedFile.Child child : children) {
                    visit(folder, child.name(), visitor, depth);
                }
            }
        }
        visitor.finish();
    }

    private static List<ConfinedFile.Child> more(@Nullable ConfinedFile listing) throws ErrnoException {
        List<ConfinedFile.Child> children =
                listing == null ? null : unlessMissing(() -> listing.list(ConfinedFile.NEXT));
        return children == null ? List.of() : children;
    }

    private static void visit(ConfinedFile folder, FileName name, Visitor visitor, int depth) throws IOException {
        try (var file = unlessMissing(() -> folder.lookUp(name))) {
            FileStatus status = file == null ? null : unlessMissing(file::status);
            if (file != null && status != null) {
                Visitor inner = visitor.visit(name, file, status);
                if (inner != null && status.isFolder()) {
                    walk(file, inner, depth + 1);
                }
            }
        }
    }

    public interface Step<T> {
        T run() throws ErrnoException;
    }

    /** Returns null if the step finds that its file is gone. */
    public static <T> @Nullable T unlessMissing(Step<T> step) throws ErrnoException {
        try {
            return step.run();
        } catch (ErrnoException e) {
            if (e.isMissing()) {
                return null;
            }
            throw e;
        }
    }
}
