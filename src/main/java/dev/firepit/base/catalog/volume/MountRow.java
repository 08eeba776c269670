package dev.firepit.base.catalog.volume;

/**
 * A volume as one sandbox has it.
 *
 * @param volume the volume's id
 * @param name the volume's name
 * @param subpath the folder within the volume, without a slash at either end, or empty for all of it
 */
public record MountRow(String path, String volume, String name, String subpath, boolean readOnly) {}
