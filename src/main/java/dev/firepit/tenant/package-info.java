/**
 * Who may call: the admin key. It touches the key's file in the data folder.
 */
@NullMarked
package dev.firepit.tenant;

import org.jspecify.annotations.NullMarked;
