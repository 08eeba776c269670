package dev.firepit.guest;

/** A watch that is in place. Any thread may close it, and a blocked {@link #next} then fails at once. */
public final class FileWatch implements AutoCloseable {
    private final Call call;

    FileWatch(Call call) {
        this.call = call;
        call.parse(reply -> reply.expect(Reply.Kind.OPENED));
    }

    /** Waits for the next change, however long. Fails with {@code FILE_NOT_FOUND} once the folder itself is gone. */
    public FileEvent next() {
        return call.next(Deadline.NONE, FileEvent::from);
    }

    @Override
    public void close() {
        call.close();
    }
}
