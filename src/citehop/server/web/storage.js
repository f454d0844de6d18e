// A value that outlasts a reload. Where the browser forbids storage, it lasts as long as the page.

export function stored(kind, name) {
  const key = `citehop.${name}:${location.pathname}`; // two servers may be mounted on one origin
  const attempt = (action) => {
    try {
      return action(window[kind]);
    } catch {
      return null;
    }
  };
  let value = attempt((storage) => storage.getItem(key));
  return {
    get: () => value,
    set(next) {
      value = next;
      attempt((storage) => (next == null ? storage.removeItem(key) : storage.setItem(key, next)));
    },
  };
}
