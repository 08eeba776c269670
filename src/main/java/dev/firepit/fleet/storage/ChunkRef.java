package dev.firepit.fleet.storage;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.vm.chunk.Digest;
import java.nio.ByteBuffer;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * A chunk in the bucket, as a snapshot refers to it.
 *
 * @param shared whether the chunk is public, rather than owned by the snapshot's tenant
 */
record ChunkRef(long id, boolean shared, Digest digest) {
    static final int BYTES = Integer.BYTES + Long.BYTES + 1 + Digest.BYTES;

    TenantId scope(TenantId tenant) {
        return shared ? TenantId.EVERYONE : tenant;
    }

    /**
     * Encodes a list as a sequence of entries: position, id, whether it is public, and SHA-256. A hole has no entry.
     */
    static byte[] encode(NavigableMap<Integer, ChunkRef> list) {
        var bytes = ByteBuffer.allocate(list.size() * BYTES);
        list.forEach((position, ref) -> bytes.putInt(position)
                .putLong(ref.id)
                .put((byte) (ref.shared ? 1 : 0))
                .put(ref.digest.bytes()));
        return bytes.array();
    }

    static NavigableMap<Integer, ChunkRef> decode(byte[] encoded) {
        var list = new TreeMap<Integer, ChunkRef>();
        for (var bytes = ByteBuffer.wrap(encoded); bytes.hasRemaining(); ) {
            list.put(bytes.getInt(), new ChunkRef(bytes.getLong(), bytes.get() != 0, Digest.read(bytes)));
        }
        return list;
    }
}
