package dev.firepit.build.dockerfile;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.net.URLDecoder;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A source of an ADD that is downloaded. */
public sealed interface RemoteSource {
    Address address();

    /** What the download must match: a file's SHA-256, or the start of a commit's id, in hexadecimal. */
    @Nullable
    String checksum();

    /** The name is the one that the file gets in a folder. */
    record File(Address address, String name, @Nullable String checksum) implements RemoteSource {}

    /**
     * A git repository.
     *
     * @param ref a branch, a tag, any other reference or a commit; or empty for the default branch
     * @param folder the part of it to add
     */
    record Git(
            Address address,
            String ref,
            String folder,
            boolean keepsGitFolder,
            boolean withSubmodules,
            @Nullable String checksum)
            implements RemoteSource {}

    /**
     * A URL without its fragment.
     *
     * @param login the user and password with their {@code @}, or empty
     * @param host with its port, if it has one
     * @param rest the path and the query
     */
    record Address(String scheme, String login, String host, String rest) {
        private static final Pattern START = Pattern.compile("[a-z]+://|git@|[\\w.-]+@[\\w.-]+:.*\\.git(#|$)");
        private static final Pattern PARTS =
                Pattern.compile("(https?|git)://([^/?#@]*@)?([^/?#@\\s]+)([^?#]*)(?:\\?([^#]*))?(?:#(.*))?");

        public String url() {
            return scheme + "://" + login + host + rest;
        }

        public String urlWithoutLogin() {
            return scheme + "://" + host + rest;
        }
    }

    /** Returns nothing for a path in the build's context. The other two parameters are the instruction's flags. */
    static Optional<RemoteSource> parse(String source, Optional<String> checksum, boolean keepsGitFolder) {
        if (!Address.START.matcher(source).lookingAt()) {
            return Optional.empty();
        }
        Matcher url = Address.PARTS.matcher(source);
        if (!url.matches()) {
            throw refuse("a remote source must begin with https://, http:// or git://, since a build has no SSH agent;"
                    + " for a private repository, use https:// and the build secret GIT_AUTH_TOKEN");
        }
        String login = url.group(2) == null ? "" : url.group(2);
        String path = url.group(4);
        String query = url.group(5) == null ? "" : url.group(5);
        if (url.group(1).equals("git") || path.endsWith(".git")) {
            var address = new Address(url.group(1), login, url.group(3), path);
            return Optional.of(git(address, query, url.group(6) == null ? "" : url.group(6), checksum, keepsGitFolder));
        }
        if (checksum.isPresent() && !checksum.get().matches("sha256:[0-9a-f]{64}")) {
            throw refuse("a file's --checksum must be sha256: and 64 hexadecimal digits in lower case");
        }
        List<String> names = Glob.partsOf(decode(path.replace("+", "%2B")));
        return Optional.of(new File(
                new Address(url.group(1), login, url.group(3), query.isEmpty() ? path : path + "?" + query),
                names.isEmpty() ? "__unnamed__" : names.getLast(),
                checksum.map(digest -> digest.substring("sha256:".length())).orElse(null)));
    }

    private static Git git(
            Address address, String query, String fragment, Optional<String> checksum, boolean keepsGitFolder) {
        String[] refAndFolder = decode(fragment.replace("+", "%2B")).split(":", 2);
        String ref = refAndFolder[0];
        String folder = refAndFolder.length == 2 ? refAndFolder[1] : "";
        String commit = checksum.orElse("");
        boolean keeps = keepsGitFolder;
        boolean withSubmodules = true;
        for (String field : query.isEmpty() ? new String[0] : query.split("&", -1)) {
            String[] pair = field.split("=", 2);
            String value = pair.length == 2 ? decode(pair[1]) : "";
            switch (pair[0]) {
                case "ref" -> ref = agree(ref, value);
                case "branch" -> ref = agree(ref, "refs/heads/" + value.replaceFirst("^refs/heads/", ""));
                case "tag" -> ref = agree(ref, "refs/tags/" + value.replaceFirst("^refs/tags/", ""));
                case "subdir" -> folder = agree(folder, value);
                case "checksum", "commit" -> commit = agree(commit, value);
                case "keep-git-dir" -> keeps = isOn(field, value);
                case "submodules" -> withSubmodules = isOn(field, value);
                default ->
                    throw refuse(("a repository's URL can't have '%.40s'; use ref, branch, tag, subdir, checksum,"
                                    + " keep-git-dir or submodules")
                            .formatted(pair[0]));
            }
        }
        if (!commit.matches("\\p{XDigit}{0,64}") || ref.startsWith("-")) {
            throw refuse("a repository's checksum must be the start of a commit's id, and its ref can't begin with -");
        }
        return new Git(
                address, ref, folder, keeps, withSubmodules, commit.isEmpty() ? null : commit.toLowerCase(Locale.ROOT));
    }

    private static String agree(String earlier, String later) {
        if (!earlier.isEmpty() && !earlier.equals(later)) {
            throw refuse("the repository is given both '%.80s' and '%.80s'; leave one out".formatted(earlier, later));
        }
        return later;
    }

    private static boolean isOn(String field, String value) {
        if (!value.matches("(?i)|true|false|1|0")) {
            throw refuse("'%.40s' must be true or false".formatted(field));
        }
        return !value.matches("(?i)false|0");
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text, UTF_8);
        } catch (IllegalArgumentException e) {
            throw refuse("a % in a URL must be followed by two hexadecimal digits");
        }
    }

    private static FirepitException refuse(String problem) {
        return new FirepitException(INVALID_REQUEST, problem);
    }
}
