package dev.firepit.volume.nfs;

import java.util.List;
import java.util.stream.Stream;

/** The attributes that are supported, in the order of their numbers, which is their order on the wire. */
enum FileAttribute {
    SUPPORTED_ATTRS(0),
    TYPE(1),
    FH_EXPIRE_TYPE(2),
    CHANGE(3),
    SIZE(4),
    LINK_SUPPORT(5),
    SYMLINK_SUPPORT(6),
    FSID(8),
    LEASE_TIME(10),
    RDATTR_ERROR(11),
    FILEHANDLE(19),
    FILEID(20),
    MAXFILESIZE(27),
    MAXLINK(28),
    MAXNAME(29),
    MAXREAD(30),
    MAXWRITE(31),
    MODE(33),
    NUMLINKS(35),
    OWNER(36),
    OWNER_GROUP(37),
    RAWDEV(41),
    SPACE_AVAIL(42),
    SPACE_FREE(43),
    SPACE_TOTAL(44),
    SPACE_USED(45),
    TIME_ACCESS(47),
    TIME_ACCESS_SET(48),
    TIME_DELTA(51),
    TIME_METADATA(52),
    TIME_MODIFY(53),
    TIME_MODIFY_SET(54),
    MOUNTED_ON_FILEID(55);

    static final List<FileAttribute> ALL = List.of(values());

    private final int number;

    FileAttribute(int number) {
        this.number = number;
    }

    boolean isIn(long bitmap) {
        return ((bitmap >>> number) & 1) != 0;
    }

    static long bitmapOf(FileAttribute... attributes) {
        return Stream.of(attributes)
                .mapToLong(attribute -> 1L << attribute.number)
                .sum();
    }
}
