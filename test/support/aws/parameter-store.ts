const PAGE = 10;

export function parameterStore() {
  const parameters = new Map();
  return {
    PutParameter: ({ Name, Type, Value }) => void parameters.set(Name, { Name, Type, Value }),
    GetParametersByPath({ Path, NextToken = '0' }) {
      const below = [...parameters.values()].filter(({ Name }) => Name.startsWith(`${Path}/`));
      const end = Number(NextToken) + PAGE;
      return { Parameters: below.slice(end - PAGE, end), NextToken: end < below.length ? String(end) : undefined };
    },
  };
}
