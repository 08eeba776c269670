package dev.firepit.sandbox.diff;

import java.util.List;

/**
 * How two disks differ, in the byte order of paths.
 *
 * @param truncated whether there may be more: the list is full, or a folder lay too deep to enter
 */
public record Differences(List<Difference> items, boolean truncated) {}
