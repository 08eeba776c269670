/** Tests that a host survives hostile guests, parts that fail, crashes of the server, and long use. */
package dev.firepit.reliability;
