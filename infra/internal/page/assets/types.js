// What the server sends and takes. Only the type checker reads this file.

/**
 * @typedef {{kind?: string, text?: string, url?: string, number?: number, children?: Markup[]}} Markup
 * @typedef {{channel: string, thread: string, user: string}} Place
 * @typedef {{label: string, action: string, value: string}} Button
 * @typedef {{title: string, status: string, activity: string, earlier: number, messages: Message[]}} Thread
 * @typedef {{at: string, pids: number[]}} Kill
 * @typedef {{title: string, chat: boolean, local: boolean, stages: string[]}} Setup
 * @typedef {{id: string, agent: string, stage: string, activeAt?: string, title?: string}} Row
 * @typedef {{code: string, disposition: string, message: string, detail?: string, model?: string, ref?: string}} Failure
 * @typedef {{id: string, action: "stop" | "resume" | "approve" | "deny", turn?: number, wait?: number, reason?: string}} Order
 */

/**
 * @typedef {object} Message
 * @property {string} ts
 * @property {string} name
 * @property {boolean} bot
 * @property {Markup[]} [body]
 * @property {boolean} card
 * @property {boolean} quiet
 * @property {boolean} private
 * @property {boolean} streaming
 * @property {Button[]} [buttons]
 * @property {string[]} [reactions]
 */

/**
 * @typedef {object} Cost
 * @property {number} inputTokens
 * @property {number} outputTokens
 * @property {number} cacheReadTokens
 * @property {number} cacheWriteTokens
 * @property {number} dollars
 * @property {boolean} [unpriced]
 * @property {boolean} [assumed]
 */

/**
 * @typedef {object} Turn
 * @property {number} id
 * @property {string} request
 * @property {string} stage
 * @property {string} [ending]
 * @property {string} why
 * @property {Failure} [failure]
 * @property {boolean} [resumable]
 * @property {number} steps
 * @property {Cost} cost
 */

/**
 * @typedef {object} Span
 * @property {string} kind
 * @property {string} name
 * @property {number} [slice]
 * @property {number} [turn]
 * @property {string} start
 * @property {string} [end]
 * @property {string} [outcome]
 * @property {string} [text]
 * @property {string} [detail]
 * @property {string} [by]
 * @property {number} [wait]
 * @property {string} [tool]
 * @property {string} [child]
 * @property {string} [deadline]
 * @property {Cost} [cost]
 */

/**
 * @typedef {object} Timeline
 * @property {string} id
 * @property {string} agent
 * @property {string} stage
 * @property {string} [activeAt]
 * @property {string} why
 * @property {number} [turn]
 * @property {Failure} [failure]
 * @property {Cost} cost
 * @property {boolean} working
 * @property {string} [unreadable]
 * @property {boolean} [partial]
 * @property {Turn[]} turns
 * @property {Span[]} spans
 */

/**
 * @typedef {object} Queries
 * @property {Setup} setup
 * @property {{rows: Row[], more: boolean}} conversations
 * @property {Timeline} timeline
 * @property {Thread} thread
 * @property {{busy: number, kills?: Kill[]}} workers
 */

/**
 * @typedef {object} Commands
 * @property {{body: Place & {text: string, mention: boolean, direct: boolean}, answer: Place}} say
 * @property {{body: Place & {ts: string, action: string, value: string}, answer: Place}} click
 * @property {{body: Place, answer: Place}} stop
 * @property {{body: Order, answer: {mail: string}}} steer
 * @property {{body: {}, answer: Kill}} kill
 */

export {};
