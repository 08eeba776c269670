package dev.firepit.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.error.FirepitException;
import dev.firepit.guest.GuestFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.OptionalInt;

/** Makes a guest trust the installation's CA. */
public final class Trust {
    private static final String BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

    /** Here it outlasts a rebuild of the bundle. */
    private static final String OWN_FILE = "/usr/local/share/ca-certificates/firepit.crt";

    private static final int LONGEST_BUNDLE = 4 << 20;

    /** For programs that bring CAs of their own: Node.js, requests, pip, httpx, uv and others. */
    public static final Map<String, String> ENVIRONMENT =
            Map.of("SSL_CERT_FILE", BUNDLE, "REQUESTS_CA_BUNDLE", BUNDLE, "NODE_EXTRA_CA_CERTS", OWN_FILE);

    private Trust() {}

    static void install(GuestFiles files, String pem) {
        try (InputStream bundle = files.read("root", BUNDLE)) {
            write(files, BUNDLE, new String(bundle.readNBytes(LONGEST_BUNDLE), ISO_8859_1) + pem);
            write(files, OWN_FILE, pem);
        } catch (IOException e) {
            throw FirepitException.couldNot("read the guest's CAs", e);
        }
    }

    private static void write(GuestFiles files, String path, String text) {
        files.write("root", path, new ByteArrayInputStream(text.getBytes(ISO_8859_1)), OptionalInt.empty());
    }
}
