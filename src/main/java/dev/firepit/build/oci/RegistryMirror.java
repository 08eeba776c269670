package dev.firepit.build.oci;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A registry that the operator has named to be asked before another.
 *
 * @param origin the registry that it stands in for
 * @param host the mirror's host, with its port if it has one
 * @param prefix what precedes the origin's repository names: empty, or ending in a slash
 * @param plain whether to do without TLS
 * @param login the operator's credentials for the mirror
 */
public record RegistryMirror(
        String origin, String host, String prefix, boolean plain, Optional<ImageSource.Login> login) {
    private static final String HOST =
            "([A-Za-z0-9][A-Za-z0-9-]*(?:\\.[A-Za-z0-9][A-Za-z0-9-]*)*(?::(?:[1-9]\\d{0,3}|[1-5]\\d{4}|6[0-4]\\d{3}))?)";
    private static final String LOGIN_CHARACTER = "(?:[^@/%%\\s%s]|%%\\p{XDigit}{2})";
    private static final Pattern ENTRY = Pattern.compile("(?:" + HOST + "\\s*=\\s*)?(?:(https?)://(?:("
            + LOGIN_CHARACTER.formatted(":") + "+):(" + LOGIN_CHARACTER.formatted("") + "+)@)?)?" + HOST
            + "((?:/[a-z0-9][a-z0-9._-]*)*)/?");

    /** Parses the setting. The mirrors are in the order in which to try them. */
    public static List<RegistryMirror> allOf(Settings settings) {
        var mirrors = new ArrayList<RegistryMirror>();
        for (String entry : settings.template().registryMirrors().orElse("").split(";", -1)) {
            if (!entry.isBlank()) {
                mirrors.add(parse(entry.strip(), mirrors.size() + 1));
            }
        }
        return List.copyOf(mirrors);
    }

    private static RegistryMirror parse(String entry, int number) {
        Matcher parts = ENTRY.matcher(entry);
        if (!parts.matches()) {
            throw refuse(
                    number,
                    "is malformed; write [REGISTRY=]https://[USER:PASSWORD@]HOST[:PORT][/PREFIX],"
                            + " percent-encode the password, and separate entries with ;");
        }
        String host = ImageSource.Remote.registryOf(parts.group(5));
        if (ImageSource.Remote.isLoopback(host)) {
            throw refuse(number, "is on loopback, which no build can reach; use another of this host's addresses");
        }
        if (!ImageSource.Remote.isRegistry(host)) {
            throw refuse(number, "has a host that would be taken for a repository; give its full name, or its port");
        }
        return new RegistryMirror(
                ImageSource.Remote.registryOf(requireNonNullElse(parts.group(1), ImageSource.Remote.HUB)),
                host,
                (parts.group(6) + "/").substring(1),
                "http".equals(parts.group(2)),
                Optional.ofNullable(parts.group(3))
                        .map(user -> new ImageSource.Login(host, decode(user), decode(parts.group(4)))));
    }

    private static String decode(String part) {
        return URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    }

    /** The message leaves out the value, which may hold a password. */
    private static FirepitException refuse(int number, String problem) {
        return new FirepitException(
                BAD_SETTING,
                "entry %d of FIREPIT_TEMPLATE_REGISTRY_MIRRORS (firepit.template.registry-mirrors) %s"
                        .formatted(number, problem));
    }

    /** Returns where the mirror has this image of its origin. */
    ImageSource.Remote locate(ImageSource.Remote image) {
        return new ImageSource.Remote(host, prefix + image.path(), plain);
    }
}
