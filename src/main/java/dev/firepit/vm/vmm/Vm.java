package dev.firepit.vm.vmm;

import dev.firepit.base.host.ByteRange;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Controls a started VM, one call at a time. Closing only disconnects from the VMM; its {@link Jail} ends it. */
public interface Vm extends AutoCloseable {
    void pause() throws IOException;

    void resume() throws IOException;

    /**
     * Writes a paused VM's {@link JailFile#SAVED_STATE} and {@link JailFile#SAVED_MEMORY}.
     *
     * @param trustDirtyLog whether the last save was kept, so that pages unchanged since then can be left out
     * @return where the saved pages belong if they lie back to back; empty if each is at its own offset
     */
    Optional<List<ByteRange>> save(boolean trustDirtyLog) throws IOException;

    /** Tells the guest how long its root drive is now. The file must have that length already. */
    void resizeRootDrive(long bytes) throws IOException;

    /** Tells the guest how long its spare drive is now. */
    void resizeSpareDrive(long bytes) throws IOException;

    /** Asks for an answer from the VMM's main thread, which the guest doesn't notice. */
    void ping() throws IOException;

    /** Like {@link #ping}, on a fresh connection. See {@link ControlSocket#probe}. */
    boolean probe() throws IOException;

    /** See {@link ControlSocket#unanswered}. */
    OptionalLong unanswered();

    @Override
    void close();
}
