package dev.firepit.vm.agent;

/**
 * A folder of the host's file server, and where the guest mounts it.
 *
 * @param export the folder's name on that server
 */
public record GuestVolume(String export, String path, boolean readOnly) {}
