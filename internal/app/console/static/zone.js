// Tells the server the browser's time zone, in which it then writes times, and offers every zone's
// name where one is typed. Without it, times are in UTC until a zone is chosen on the Account page.
"use strict";
document.cookie = `holdpoint_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

const zones = document.getElementById("zones");
if (zones) {
  const offered = [...zones.options].map(option => option.value);
  zones.append(...Intl.supportedValuesOf("timeZone").filter(name => !offered.includes(name)).map(name => new Option(name)));
}
