// What a reload must keep and the server does not know. It lasts as long as the tab.

// An object whose properties are stored under `key` as they are set.
export function remembered(key, defaults) {
  return new Proxy(
    { ...defaults, ...JSON.parse(sessionStorage.getItem(key)) },
    {
      set(values, name, value) {
        values[name] = value;
        sessionStorage.setItem(key, JSON.stringify(values));
        return true;
      },
    },
  );
}
