package dev.firepit.vm.vmm.standin;

import dev.firepit.base.host.ByteRange;
import dev.firepit.vm.vmm.Vm;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A VM without a guest or a control socket. There is nothing to pause, and it refuses whatever would store its state. */
final class StandInVm implements Vm {
    @Override
    public void pause() {}

    @Override
    public void resume() {}

    @Override
    public Optional<List<ByteRange>> save(boolean trustDirtyLog) throws IOException {
        throw new IOException("the STAND-IN VMM has no memory to save");
    }

    @Override
    public void resizeSpareDrive(long bytes) throws IOException {
        throw new IOException("the STAND-IN VMM has no drives");
    }

    @Override
    public void resizeRootDrive(long bytes) throws IOException {
        throw new IOException("the STAND-IN VMM has no drives");
    }

    @Override
    public void ping() {}

    @Override
    public boolean probe() {
        return true;
    }

    @Override
    public OptionalLong unanswered() {
        return OptionalLong.empty();
    }

    @Override
    public void close() {}
}
