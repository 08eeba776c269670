/** What a host lives through: hostile guests, parts that fail, crashes of the server, and long use. */
package dev.firepit.reliability;
