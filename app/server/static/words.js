// The page's wording, in Chinese and English.
const WORDS = {
  otherLanguage: ["English", "中文"],
  compare: ["对比 default 与 paper", "Compare default with paper"],
  report: ["评测报告", "Report"],
  reset: ["新对话", "New chat"],
  send: ["发送", "Send"],
  back: ["← 返回对话", "← Back to the chat"],
  key: ["API 密钥", "API key"],
  placeholder: ["说点什么…", "Say something in Chinese…"],
  hint: [
    "发一句话，这里会显示找到的上下文、各条候选回复和最终的选择。",
    "Send a message to see the contexts found, the candidates and the winner.",
  ],
  why: ["为什么？", "Why?"],
  confidence: ["置信度", "confidence"],
  release: ["版本", "release"],
  contexts: ["找到的上下文", "Contexts found"],
  retrievedList: ["检索到的候选", "Retrieved candidates"],
  generatedList: ["生成的候选", "Generated candidates"],
  more: ["更多", "More"],
  winner: ["选中", "winner"],
  retrieved: ["检索", "retrieved"],
  generated: ["生成", "generated"],
  curated: ["自定义", "curated"],
  crisis: ["求助信息", "crisis"],
  declined: ["婉拒", "declined"],
  suggestion: ["推荐问题", "suggestion"],
  fallback: ["兜底", "fallback"],
  offline: ["连不上服务器，请稍后再试。", "The server cannot be reached. Try again."],
  invalid_api_key: ["请输入正确的 API 密钥，然后重新发送。", "Enter the API key, then send again."],
  queue_full: ["服务器正忙，请稍后再试。", "The server is busy. Try again in a moment."],
};

let chinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export const language = () => (chinese ? "zh-CN" : "en");
export const word = (name, otherwise = name) => WORDS[name]?.[chinese ? 0 : 1] ?? otherwise;

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem("language", language());
}
