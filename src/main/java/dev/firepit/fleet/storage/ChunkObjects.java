package dev.firepit.fleet.storage;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.ChunkTable;
import dev.firepit.egress.secret.AesGcmCipher;
import dev.firepit.egress.secret.Vault;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.chunk.Digest;
import jakarta.inject.Singleton;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;

/**
 * Stores chunks as objects, each compressed and then encrypted under its own key. An object's name is an HMAC of its
 * tenant and its content's digest, so the bucket reveals neither what a chunk holds nor that two tenants have the same.
 */
@Singleton
final class ChunkObjects {
    private static final String LABEL = "chunk";
    private static final int MAX_CACHED_LISTS = 512;

    private final BucketClient client;
    private final BucketMarker marker;
    private final ChunkTable table;
    private final Vault vault;

    /** An LRU cache of span lists by chunk id. Related snapshots need the same lists repeatedly. */
    private final LinkedHashMap<Long, byte[]> lists = new LinkedHashMap<>();

    ChunkObjects(BucketClient client, BucketMarker marker, ChunkTable table, Vault vault) {
        this.client = client;
        this.marker = marker;
        this.table = table;
        this.vault = vault;
    }

    String name(TenantId scope, Digest digest) {
        return HexFormat.of().formatHex(vault.derive("chunk name " + scope + " " + digest.hex()));
    }

    private AesGcmCipher cipher(TenantId scope, Digest digest) {
        return vault.cipherFor("chunk key " + scope + " " + digest.hex());
    }

    private static String key(TenantId scope, String name, long id) {
        return "chunks/%s/%s-%d".formatted(scope.equals(TenantId.EVERYONE) ? "public" : scope, name, id);
    }

    /** Returns the object's size. */
    int put(ChunkTable.Row row, Digest digest, byte[] content) throws IOException {
        byte[] object = cipher(row.tenant(), digest).seal(LABEL, Chunk.compress(content));
        client.put(key(row.tenant(), row.name(), row.id()), object);
        return object.length;
    }

    /** Fetches and verifies a chunk. Damage is recorded in the catalog, so that a host with a copy uploads it again. */
    byte[] get(TenantId tenant, ChunkRef ref) throws IOException {
        TenantId scope = ref.scope(tenant);
        String key = key(scope, name(scope, ref.digest()), ref.id());
        Optional<byte[]> object = client.get(key, 2 * StoredFile.LARGE_CHUNK_BYTES);
        Optional<byte[]> packed =
                object.flatMap(bytes -> cipher(scope, ref.digest()).open(LABEL, bytes));
        if (packed.isPresent()) {
            byte[] content = Chunk.decompress(new ByteArrayInputStream(packed.get()), StoredFile.LARGE_CHUNK_BYTES);
            if (Digest.of(content).equals(ref.digest())) {
                return content;
            }
        }
        // If this is the wrong bucket, every chunk is missing. Rule that out before recording damage.
        marker.check();
        table.markDamaged(ref.id());
        throw new CorruptDataException("%s/%s %s"
                .formatted(client.url(), key, object.isEmpty() ? "is missing" : "doesn't match its checksum"));
    }

    /** Reads the lists of these spans of a file, and returns their chunks by chunk number. */
    NavigableMap<Integer, ChunkRef> chunksOf(
            TenantId tenant, Map<Integer, ChunkRef> spanLists, Collection<Integer> spans) throws IOException {
        var chunks = new ConcurrentSkipListMap<Integer, ChunkRef>();
        List<ChunkRef> wanted = spans.stream()
                .flatMap(span -> Stream.ofNullable(spanLists.get(span)))
                .toList();
        ChunkWorkers.forEach(wanted, BucketClient.CONCURRENT_REQUESTS, ref -> {
            Optional<byte[]> known = cachedList(ref);
            byte[] list = known.isPresent() ? known.get() : get(tenant, ref);
            cacheList(ref, list);
            chunks.putAll(ChunkRef.decode(list));
        });
        return chunks;
    }

    private synchronized Optional<byte[]> cachedList(ChunkRef ref) {
        return Optional.ofNullable(lists.get(ref.id()));
    }

    synchronized void cacheList(ChunkRef ref, byte[] list) {
        lists.putLast(ref.id(), list);
        if (lists.size() > MAX_CACHED_LISTS) {
            lists.pollFirstEntry();
        }
    }

    void delete(List<ChunkTable.Row> rows) {
        client.delete(rows.stream()
                .map(row -> key(row.tenant(), row.name(), row.id()))
                .toList());
    }
}
