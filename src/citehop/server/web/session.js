// Who is signed in, as the server sees it.

export const me = {};

export const may = (role) => me.roles.includes(role);

export const isMine = (user) => (user ?? null) === me.user;
