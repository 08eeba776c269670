package dev.firepit.vm.agent;

import java.io.IOException;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.zip.ZipEncoding;

/**
 * A tar entry that is cheap to write however long its names are. The library fits a name into a header by encoding it
 * again for each character that it drops, which makes over a GiB of garbage from one frame of a guest.
 */
public final class LongNamedEntry extends TarArchiveEntry {
    public LongNamedEntry(String name, byte type) {
        super(name, type);
    }

    /**
     * Truncates the names for the basic header. The full name and link have already been written to an extended header.
     */
    @Override
    public void writeEntryHeader(byte[] header, ZipEncoding encoding, boolean starMode) throws IOException {
        String name = getName();
        String link = getLinkName();
        setName(truncate(name, TarConstants.NAMELEN));
        setLinkName(truncate(link, TarConstants.NAMELEN));
        setUserName(truncate(getUserName(), TarConstants.UNAMELEN));
        setGroupName(truncate(getGroupName(), TarConstants.GNAMELEN));
        super.writeEntryHeader(header, encoding, starMode);
        // Restored because the writer later treats any name that ends in a slash as a folder's.
        setName(name);
        setLinkName(link);
    }

    private static String truncate(String text, int length) {
        return text.substring(0, Math.min(text.length(), length));
    }
}
