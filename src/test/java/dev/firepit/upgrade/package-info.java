/** Has the latest release store things, and checks that these sources open them whole. */
package dev.firepit.upgrade;
