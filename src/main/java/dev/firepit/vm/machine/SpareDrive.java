package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.SparseFile;
import dev.firepit.vm.vmm.JailFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Lends disk images to a running machine, as reflinks on its spare drive. So lending copies nothing, and what the guest
 * writes never reaches the original.
 */
public final class SpareDrive {
    /** A temporary copy of a lent image, and whether it is sure to hold no content of a deleted file. */
    public record Extracted(Path image, boolean deletedFilesErased) {}

    /** The guest's kernel has read the start of the drive, and may have it cached. */
    private static final long FIRST_OFFSET = 1 << 20;

    private static final Duration MAX_TRIM_TIME = Duration.ofMinutes(5);

    private final Machine machine;
    private final Path file;
    private long end = FIRST_OFFSET;
    private long capacity;

    /** Make this before the guest runs any command. It links the drive outside the jail, where no VMM can swap it. */
    public SpareDrive(Machine machine) {
        this.machine = machine;
        try {
            file = Files.createLink(
                    machine.folder().spareDrive(), machine.jail().path(JailFile.SPARE_DRIVE));
        } catch (IOException e) {
            throw FirepitException.couldNot("prepare the spare drive", e);
        }
    }

    /** Puts an image on the drive, followed by a hole if it is shorter than {@code minBytes}. Both are whole MiB. */
    public ByteRange add(Path image, long minBytes) {
        try {
            var range = new ByteRange(end, Math.max(Files.size(image), minBytes));
            HostFiles.reflinkInto(image, file, range.offset());
            end = range.end();
            if (end > capacity) {
                HostFiles.setLength(file, end);
                machine.vm().resizeSpareDrive(end);
                capacity = end;
            }
            return range;
        } catch (IOException e) {
            throw machine.vmmError("attach a disk", e);
        }
    }

    /**
     * Passes a temporary file with the image as it is now, less the blocks that its filesystem freed. The guest must
     * have unmounted it.
     */
    public void extract(ByteRange range, Consumer<Extracted> reader) {
        Path image = machine.folder().path().resolve("extracted.img");
        try {
            HostFiles.reflinkFrom(file, range, image);
            FreedBlocks freed = FreedBlocks.punch(image, range.length(), MAX_TRIM_TIME);
            reader.accept(new Extracted(image, freed.complete()));
        } catch (IOException e) {
            throw FirepitException.couldNot("save an attached disk", e);
        } finally {
            HostFiles.deleteEntry(image);
        }
    }

    /** Opens two images for comparison. The guest must not write to them any more. */
    public ImagePair compare(ByteRange before, ByteRange after, Duration allowed) throws IOException {
        return new ImagePair(file, before, after, allowed);
    }

    /** Discards all the images. The guest must have unmounted them. */
    public void clear() {
        if (end > FIRST_OFFSET) {
            try (var drive = new SparseFile(file)) {
                drive.punch(new ByteRange(FIRST_OFFSET, end - FIRST_OFFSET));
                end = FIRST_OFFSET;
            } catch (IOException e) {
                throw FirepitException.couldNot("clear the spare drive", e);
            }
        }
    }
}
