// The page's wording, in Chinese and English.
import { state } from "./state.js";

const WORDS = {
  otherLanguage: ["English", "中文"],
  compare: ["对比 default 与 paper", "Compare default with paper"],
  report: ["评测报告", "Report"],
  reset: ["新对话", "New chat"],
  send: ["发送", "Send"],
  back: ["← 返回对话", "← Back to the chat"],
  key: ["API 密钥", "API key"],
  unlock: ["确定", "Unlock"],
  keyNeeded: ["这个服务器需要 API 密钥。", "This server needs its API key."],
  keyWrong: ["密钥不对，请重新输入。", "That key is wrong. Enter it again."],
  greeting: ["你好！有什么想问的，或者想聊的？", "Hello! Ask me something, or just chat, in Chinese."],
  tryThese: ["可以先试试这些：", " You could start with one of these:"],
  placeholder: ["说点什么…", "Say something in Chinese…"],
  hint: [
    "发一句话，这里会显示找到的上下文、各条候选回复和最终的选择。",
    "Send a message to see the contexts found, the candidates and the winner.",
  ],
  why: ["为什么？", "Why?"],
  confidence: ["置信度", "confidence"],
  release: ["版本", "release"],
  contexts: ["找到的上下文", "Contexts found"],
  curatedList: ["比对过的自定义问答", "Curated rows considered"],
  retrievedList: ["检索到的候选", "Retrieved candidates"],
  generatedList: ["生成的候选", "Generated candidates"],
  more: ["更多", "More"],
  winner: ["选中", "winner"],
  ruledOut: ["已排除：", "ruled out: "],
  notKept: ["较早消息的候选在刷新后不再保留。", "A reload keeps the candidates of recent messages only."],

  // A reply's source.
  retrieved: ["检索", "retrieved"],
  generated: ["生成", "generated"],
  curated: ["自定义", "curated"],
  crisis: ["求助信息", "crisis"],
  declined: ["婉拒", "declined"],
  suggestion: ["推荐问题", "suggestion"],
  fallback: ["兜底", "fallback"],
  neutral: ["中性回复", "neutral"],
  llm: ["大模型", "language model"],

  // The searches that find a candidate, and the signals that score it.
  "same question": ["同一句话", "same question"],
  direct: ["直接匹配回复", "direct"],
  lexical: ["按词检索", "lexical"],
  semantic: ["语义检索", "semantic"],
  fit: ["契合度", "fit"],
  support: ["回复有据", "support"],
  coverage: ["接住消息", "coverage"],
  lift: ["高出一般", "lift"],
  overlap: ["用字重合", "overlap"],
  closeness: ["上下文相近度", "closeness"],
  meaning: ["语义相近度", "meaning"],
  novelty: ["新字", "novelty"],
  borrowed: ["借自原上下文", "borrowed"],
  mismatch: ["句式不同", "mismatch"],
  stranger: ["提到他人", "stranger"],
  question: ["以问答问", "question"],

  // A message that has no reply yet. Names with an underscore are the server's error codes.
  waiting: ["正在回复…", "Replying…"],
  retry: ["重试", "Try again"],
  slow: ["服务器还没有回应。", "The server has not answered yet."],
  timeout: ["服务器一直没有回应。", "The server did not answer."],
  offline: ["连不上服务器。", "The server cannot be reached."],
  refused: ["服务器没能回复：", "The server gave no reply: "],
  invalid_api_key: ["输入 API 密钥后会自动发送。", "This will be sent once you enter the API key."],
  queue_full: ["服务器正忙。", "The server is busy."],
};

export const isChinese = () => state.language.startsWith("zh");
export const word = (name, otherwise = name) => WORDS[name]?.[isChinese() ? 0 : 1] ?? otherwise;

// A field that the server sends in both languages, such as `why` and `why_zh`.
export const inLanguage = (record, name) => (isChinese() && record[`${name}_zh`]) || record[name];
