package dev.firepit.host;

import java.security.SecureRandom;
import java.util.concurrent.atomic.AtomicLong;

/** Makes ids of lower-case letters and digits, which fit in a host name and sort by age. */
public final class Ids {
    private static final int RADIX = 36;
    private static final int TIME_DIGITS = 9;
    private static final int RANDOM_DIGITS = 11;
    public static final int LENGTH = TIME_DIGITS + RANDOM_DIGITS;
    private static final AtomicLong LAST_MILLIS = new AtomicLong();

    private Ids() {}

    public static String next() {
        long millis = LAST_MILLIS.updateAndGet(last -> Math.max(last + 1, System.currentTimeMillis()));
        return digits(millis, TIME_DIGITS) + digits(new SecureRandom().nextLong() >>> 1, RANDOM_DIGITS);
    }

    public static boolean isWellFormed(String id) {
        return id.length() == LENGTH && id.chars().allMatch(c -> (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z'));
    }

    private static String digits(long value, int count) {
        String padded = "0".repeat(count) + Long.toString(value, RADIX);
        return padded.substring(padded.length() - count);
    }
}
