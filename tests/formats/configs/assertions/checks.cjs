module.exports = async (output) => Array.isArray(output);
