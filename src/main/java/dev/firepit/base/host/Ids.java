package dev.firepit.base.host;

import java.security.SecureRandom;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** Makes ids of lower-case letters and digits, which fit in a host name and sort by age. */
public final class Ids {
    private static final int RADIX = 36;
    private static final int TIME_DIGITS = 9;
    private static final int RANDOM_DIGITS = 11;
    public static final int LENGTH = TIME_DIGITS + RANDOM_DIGITS;
    private static final AtomicLong LAST_MILLIS = new AtomicLong();

    private static final AtomicLong LAST_MICROS = new AtomicLong();
    private static final int MICROS_DIGITS = 11;

    private Ids() {}

    public static String next() {
        long millis = LAST_MILLIS.updateAndGet(last -> Math.max(last + 1, System.currentTimeMillis()));
        return digits(millis, TIME_DIGITS) + digits(new SecureRandom().nextLong() >>> 1, RANDOM_DIGITS);
    }

    /**
     * Makes an id for a request, of which there may be more than one a millisecond. These ids sort only among
     * themselves, and can be guessed.
     */
    public static String ofRequest() {
        long micros = LAST_MICROS.updateAndGet(last -> Math.max(last + 1, System.currentTimeMillis() * 1000));
        return digits(micros, MICROS_DIGITS)
                + digits(ThreadLocalRandom.current().nextLong() >>> 1, LENGTH - MICROS_DIGITS);
    }

    /** Returns a bound that sorts after the ids of all requests made before this time. */
    public static String ofRequestAt(Instant time) {
        return digits(Math.max(0, time.toEpochMilli()) * 1000, MICROS_DIGITS);
    }

    /** Makes an id that sorts among those of requests, for a numbered line of a log. It is the same each time. */
    public static String ofRequestAt(Instant time, long number) {
        return ofRequestAt(time) + digits(number, LENGTH - MICROS_DIGITS);
    }

    public static boolean isWellFormed(String id) {
        return id.length() == LENGTH && id.chars().allMatch(c -> (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z'));
    }

    private static String digits(long value, int count) {
        String padded = "0".repeat(count) + Long.toString(value, RADIX);
        return padded.substring(padded.length() - count);
    }
}
