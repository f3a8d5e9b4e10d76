// Phones show a notification only through a service worker. This one has nothing else to do.
