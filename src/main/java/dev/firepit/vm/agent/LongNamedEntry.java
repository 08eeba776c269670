package dev.firepit.vm.agent;

import java.io.IOException;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.zip.ZipEncoding;

/**
 * A tar entry that is cheap to write however long its names are. The library fits a name into a header by encoding it
 * again for each character that it drops, which makes over a GiB of garbage from one frame of a guest.
 */
final class LongNamedEntry extends TarArchiveEntry {
    LongNamedEntry(String name, byte type) {
        super(name, type);
    }

    /** The whole name and link are in an extended header by now. */
    @Override
    public void writeEntryHeader(byte[] header, ZipEncoding encoding, boolean starMode) throws IOException {
        String name = getName();
        String link = getLinkName();
        setName(cut(name, TarConstants.NAMELEN));
        setLinkName(cut(link, TarConstants.NAMELEN));
        setUserName(cut(getUserName(), TarConstants.UNAMELEN));
        setGroupName(cut(getGroupName(), TarConstants.GNAMELEN));
        super.writeEntryHeader(header, encoding, starMode);
        // The writer goes on to take any name that ends in a slash for a folder's.
        setName(name);
        setLinkName(link);
    }

    private static String cut(String text, int length) {
        return text.substring(0, Math.min(text.length(), length));
    }
}
