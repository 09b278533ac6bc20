import { catalogQuery, EXTENSIONS_QUERY } from '../../../functions/postgres/database/catalog.js';
import { verifierOf } from '../../../functions/postgres/sql.js';

// The roles and databases of PostgreSQL, for the statements that Outrigger and the scenarios send. It checks passwords
// and who may connect, and no other privilege. The tests of privileges run on a real server.

const CATALOG_QUERY = catalogQuery({ logins: [] }).text;
const NAME = '"?([^" ]+)"?';
const refusal = (code, message) => Object.assign(new Error(message), { code });

const verdicts = new Map();

/** Each check costs thousands of hashes, and an invariant logs in after every write. */
function isPasswordOf({ password: stored = '' }, password) {
  const salt = /^SCRAM-SHA-256\$\d+:([^$]+)/.exec(stored)?.[1];
  if (!salt) return stored === password;
  const key = `${stored} ${password}`;
  if (!verdicts.has(key)) verdicts.set(key, verifierOf(password, Buffer.from(salt, 'base64')) === stored);
  return verdicts.get(key);
}

function add(things, name, thing, code) {
  if (things[name]) throw refusal(code, `"${name}" already exists`);
  things[name] = thing;
}

function find(things, name) {
  if (!things[name]) throw refusal('42704', `"${name}" does not exist`);
  return things[name];
}

const newDatabase = (owner, takesConnections) => ({
  owner,
  takesConnections,
  isPublic: true,
  extensions: ['plpgsql'],
  tables: {},
});

const STATEMENTS = Object.entries({
  'SELECT 1': () => [{ '?column?': 1 }],
  'SELECT user': ({ user }) => [{ user }],
  'SET ROLE NONE': () => {},
  [EXTENSIONS_QUERY]: ({ database }) => database.extensions.map((extname) => ({ extname })),
  'CREATE ROLE @ (NO)?LOGIN': ({ roles }, name, no) => add(roles, name, { canLogIn: !no, memberOf: [] }, '42710'),
  'GRANT @ TO @': ({ roles }, owner, member) => void (find(roles, owner) && find(roles, member).memberOf.push(owner)),
  "ALTER ROLE @ SET role = '(.*)'": ({ roles }, name, owner) => void (find(roles, name).impersonates = owner),
  "ALTER ROLE @ (LOGIN )?PASSWORD '(.*)'": ({ roles }, name, canLogIn, password) =>
    void Object.assign(find(roles, name), { password }, canLogIn && { canLogIn: true }),
  'CREATE DATABASE @ OWNER @ TEMPLATE template0 ALLOW_CONNECTIONS false': ({ roles, databases }, name, owner) =>
    find(roles, owner) && add(databases, name, newDatabase(owner, false), '42P04'),
  "COMMENT ON DATABASE @ IS '(.*)'": ({ databases }, name, comment) => void (find(databases, name).comment = comment),
  'REVOKE ALL ON DATABASE @ FROM PUBLIC': ({ databases }, name) => void (find(databases, name).isPublic = false),
  'ALTER DATABASE @ ALLOW_CONNECTIONS true': ({ databases }, name) =>
    void (find(databases, name).takesConnections = true),
  'CREATE EXTENSION IF NOT EXISTS @ SCHEMA public': ({ database }, name) =>
    void (database.extensions = [...new Set([...database.extensions, name])]),
  'CREATE TABLE @ \\(item text\\)': ({ database }, name) => add(database.tables, name, [], '42P07'),
  "INSERT INTO @ VALUES \\('(.*)'\\)": ({ database }, name, item) => void find(database.tables, name).push({ item }),
  'SELECT \\* FROM @': ({ database }, name) => find(database.tables, name),
}).map(([pattern, run]) => [new RegExp(`^${pattern.replaceAll('@', NAME)}$`), run]);

function catalogOf({ roles, databases, user }, [database, names, owner]) {
  const own = databases[database];
  return {
    roles: names.filter((name) => roles[name]),
    acting: names.filter((name) => roles[name]?.memberOf.includes(owner) && roles[name].impersonates === owner),
    hasDatabase: Boolean(own),
    takesConnections: Boolean(own?.takesConnections),
    comment: own?.comment ?? null,
    isPrivate: Boolean(own?.takesConnections && !own.isPublic),
    common: ['postgres', 'template1'].filter((name) => databases[name].owner === user && databases[name].isPublic),
  };
}

/** A host of database servers for the stand-in for Aurora, and the client that reaches them. */
export class PostgresModel {
  pair = { cert: 'No certificate is checked' };
  servers = new Map();

  static asPorts() {
    const model = new PostgresModel();
    const sql = {
      read: (login, statement) => model.run(login, [statement]),
      write: (login, all) => model.run(login, all).then(() => {}),
    };
    return { host: model, sql, model };
  }

  newServer(isServing) {
    const port = 5432 + this.servers.size;
    const server = {
      port,
      isServing,
      data: { roles: {}, databases: { postgres: newDatabase('', true), template1: newDatabase('', true) } },
      start: async (snapshot) => void (snapshot && (server.data = JSON.parse(snapshot))),
      async addAdministrator(user, password) {
        server.data.roles[user] = { canLogIn: true, memberOf: [], password };
        for (const database of Object.values(server.data.databases)) database.owner = user;
      },
      setPassword: async (user, password) => void (server.data.roles[user].password = password),
      snapshot: async () => JSON.stringify(server.data),
      dropClients() {},
      stop: async () => void (server.isServing = () => false),
    };
    this.servers.set(port, server);
    return server;
  }

  discard() {}

  /** Gives the last statement's rows. */
  async run({ port, user, password, database: name }, statements) {
    const { isServing, data } = this.servers.get(Number(port));
    if (!isServing()) throw new Error('Connection terminated unexpectedly');
    const [role, database] = [data.roles[user], data.databases[name]];
    if (!role || !isPasswordOf(role, password))
      throw refusal('28P01', `password authentication failed for user "${user}"`);
    if (!role.canLogIn) throw refusal('28000', `role "${user}" is not permitted to log in`);
    if (!database?.takesConnections)
      throw refusal(database ? '55000' : '3D000', `database "${name}" takes no connections`);
    if (!database.isPublic && ![user, ...role.memberOf].includes(database.owner))
      throw refusal('42501', `permission denied for database "${name}"`);

    const session = { ...data, database, user };
    const results = statements.map((statement) => {
      if (statement.text === CATALOG_QUERY) return [catalogOf(session, statement.values)];
      const text = statement.replace('CURRENT_USER', user);
      const [pattern, run] = STATEMENTS.find(([each]) => each.test(text)) ?? [];
      if (!run) throw new Error(`The model of PostgreSQL does not know the statement ${text}`);
      return run(session, ...pattern.exec(text).slice(1)) ?? [];
    });
    return structuredClone(results.at(-1));
  }
}
